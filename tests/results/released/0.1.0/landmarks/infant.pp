<!DOCTYPE PickedPoints>
<PickedPoints>
 <point x="-43.01302642874583" y="-13.413101266174301" z="-40.73351410459066" active="1" name="glabella"/>
 <point x="-38.33300942946356" y="-9.49960825204752" z="-42.32495530390858" active="1" name="nasion"/>
 <point x="-36.589126266945286" y="-7.513379843832279" z="-42.690565902272226" active="1" name="sellion"/>
 <point x="-31.19139758353573" y="16.137124240890927" z="-35.82896279698857" active="1" name="pronasale"/>
 <point x="-21.861487765078646" y="19.41941978979818" z="-41.54200229774368" active="1" name="subnasale"/>
 <point x="-14.311941293541945" y="26.312955879401475" z="-44.39841665996097" active="1" name="labiale_superius"/>
 <point x="-9.679706165564028" y="30.070646644663547" z="-46.406051001503684" active="1" name="stomion"/>
 <point x="-5.464400649195884" y="32.35616397009481" z="-48.539329978609715" active="1" name="labiale_inferius"/>
 <point x="-0.3601885093945185" y="36.20757598363683" z="-50.892999593177706" active="1" name="sublabiale"/>
 <point x="2.1701054554257233" y="39.14372544778022" z="-51.587140474416124" active="1" name="pogonion"/>
 <point x="12.903969608069534" y="38.364486171822946" z="-60.15554415989067" active="1" name="gnathion"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_inner_r"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_inner_l"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_outer_r"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_outer_l"/>
 <point x="-1.0133433085170367" y="-21.68399803957154" z="-30.12235213001285" active="1" name="exocanthion_r"/>
 <point x="-40.44388538058979" y="2.284210786491764" z="-81.56000046606455" active="1" name="exocanthion_l"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="endocanthion_r"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="endocanthion_l"/>
 <point x="-12.465931785788918" y="-12.820209774386758" z="-34.838804823603105" active="1" name="palpebrale_superius_r"/>
 <point x="-36.702964301235895" y="2.785309824001752" z="-66.52019922964766" active="1" name="palpebrale_superius_l"/>
 <point x="-12.251575930037692" y="-11.884437588095853" z="-35.66133787115614" active="1" name="palpebrale_inferius_r"/>
 <point x="-36.03639231394106" y="2.9300700228454524" z="-66.18833360971655" active="1" name="palpebrale_inferius_l"/>
 <point x="-17.024179513422766" y="8.371351701758146" z="-34.807872114630705" active="1" name="alare_r"/>
 <point x="-30.175837391371086" y="16.411068278596975" z="-52.5276068929938" active="1" name="alare_l"/>
 <point x="-13.862452364987334" y="7.942391519752777" z="-35.11362353786127" active="1" name="alar_curvature_r"/>
 <point x="-29.157777789367643" y="17.121355847097302" z="-55.243887005640424" active="1" name="alar_curvature_l"/>
 <point x="-15.976228558459445" y="14.388612260992153" z="-38.18345343036703" active="1" name="subalare_r"/>
 <point x="-24.65148617947934" y="19.373055785715433" z="-49.429844340504616" active="1" name="subalare_l"/>
 <point x="-12.00988298140659" y="24.186684499438996" z="-41.788032623145156" active="1" name="crista_philtri_r"/>
 <point x="-16.488523014229422" y="27.243376655595327" z="-47.776257230213204" active="1" name="crista_philtri_l"/>
 <point x="5.98682829651322" y="19.97161062296816" z="-40.89365385651219" active="1" name="cheilion_r"/>
 <point x="-13.3067041228712" y="31.372518778102894" z="-65.8556498437106" active="1" name="cheilion_l"/>
</PickedPoints>
