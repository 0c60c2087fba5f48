<!DOCTYPE PickedPoints>
<PickedPoints>
 <point x="124.25268061786267" y="-109.33893647744873" z="176.89785227427166" active="1" name="glabella"/>
 <point x="125.48896939363989" y="-104.15792845925827" z="177.07719404579086" active="1" name="nasion"/>
 <point x="122.92339048725098" y="-100.38655596324993" z="177.15472821015413" active="1" name="sellion"/>
 <point x="139.89337773581627" y="-56.11385235610228" z="166.19758559589874" active="1" name="pronasale"/>
 <point x="125.70158426841174" y="-44.25635877374143" z="173.26922614948091" active="1" name="subnasale"/>
 <point x="123.3595972571162" y="-29.10390613753388" z="173.88376667953105" active="1" name="labiale_superius"/>
 <point x="120.24289502216928" y="-23.014000740919975" z="175.10463411540405" active="0" name="stomion"/>
 <point x="119.01731100140441" y="-15.392869997033628" z="175.35341928171985" active="1" name="labiale_inferius"/>
 <point x="111.87044767146638" y="-5.512601311538184" z="178.59874926752352" active="1" name="sublabiale"/>
 <point x="110.62779056954163" y="4.914830739561232" z="178.5383517457885" active="1" name="pogonion"/>
 <point x="97.89954973248493" y="18.508449251629067" z="184.57845441570163" active="1" name="gnathion"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_inner_r"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_inner_l"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_outer_r"/>
 <point x="0.0" y="0.0" z="0.0" active="0" name="brow_outer_l"/>
 <point x="81.44151492438417" y="-91.709065093931" z="146.42742721977106" active="1" name="exocanthion_r"/>
 <point x="123.73443618260049" y="-88.43836140153556" z="228.09635505846194" active="1" name="exocanthion_l"/>
 <point x="101.49080189680623" y="-90.3672917739757" z="167.79409128538398" active="1" name="endocanthion_r"/>
 <point x="117.87286241824873" y="-89.72805723154954" z="199.57155134950676" active="1" name="endocanthion_l"/>
 <point x="98.63573854024673" y="-96.99973514832008" z="155.05410866405865" active="1" name="palpebrale_superius_r"/>
 <point x="126.70598854069338" y="-94.97591284141376" z="209.9681760183867" active="1" name="palpebrale_superius_l"/>
 <point x="96.66752467944403" y="-88.23574710741404" z="155.5515440144297" active="1" name="palpebrale_inferius_r"/>
 <point x="124.79547939940336" y="-86.07115232861388" z="210.3802083510469" active="1" name="palpebrale_inferius_l"/>
 <point x="112.95982682975799" y="-55.06819478971784" z="161.51702185704696" active="1" name="alare_r"/>
 <point x="128.2733756335483" y="-53.516989370234995" z="190.61111677019395" active="1" name="alare_l"/>
 <point x="106.56375675514079" y="-55.21079176093026" z="161.4809486651243" active="1" name="alar_curvature_r"/>
 <point x="124.8991253125303" y="-53.73947445851309" z="195.75669890287378" active="1" name="alar_curvature_l"/>
 <point x="112.91911154266296" y="-47.61744877647837" z="165.76902494754452" active="1" name="subalare_r"/>
 <point x="124.77998465639205" y="-46.28945470870469" z="188.072865605619" active="1" name="subalare_l"/>
 <point x="119.2372761314608" y="-30.091030216810488" z="168.42892332228547" active="1" name="crista_philtri_r"/>
 <point x="125.68529094138307" y="-29.22214308269028" z="180.5413820611081" active="1" name="crista_philtri_l"/>
 <point x="95.56435368263863" y="-25.248519545535206" z="159.14067983243544" active="1" name="cheilion_r"/>
 <point x="119.60882765994708" y="-22.423237602714558" z="204.00483064452754" active="1" name="cheilion_l"/>
</PickedPoints>
